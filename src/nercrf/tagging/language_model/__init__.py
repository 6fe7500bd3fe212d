"""A language model behind OpenAI's chat API, as a model that finds the types which a YAML file describes."""
