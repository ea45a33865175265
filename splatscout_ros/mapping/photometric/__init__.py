"""Maps whose Gaussians are fitted to images: trained here, refined, or adopted from elsewhere."""
