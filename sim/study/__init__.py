"""The Monte-Carlo engine: config → cells → blocks → store → summary. It knows no statistics of either paper."""
