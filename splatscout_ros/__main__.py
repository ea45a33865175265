from splatscout_ros.cli import main

main()
