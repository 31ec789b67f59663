"""Training of the modulation classifier. docs/classifier.md describes the model and its file."""
