"""The gateway to every model, hosted or local. Importing it does not import litellm."""
