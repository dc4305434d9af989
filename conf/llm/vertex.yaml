# Claude on Google Vertex AI, with your application default credentials.
provider: vertex
