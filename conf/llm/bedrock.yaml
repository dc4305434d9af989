# Claude on Amazon Bedrock, with your AWS credentials. It needs `llm.model`.
provider: bedrock
