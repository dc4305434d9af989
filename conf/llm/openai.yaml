# OpenAI (the key comes from OPENAI_API_KEY), or a compatible server at `llm.base_url`.
provider: openai
