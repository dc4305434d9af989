# Azure OpenAI. The key comes from AZURE_OPENAI_API_KEY, and `llm.model` is the deployment.
provider: azure
