# The key comes from ANTHROPIC_API_KEY.
provider: anthropic
