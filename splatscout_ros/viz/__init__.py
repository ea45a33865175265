"""What people look at: the report and the browser viewer."""
