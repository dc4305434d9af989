"""What predicting and retraining need. Exports copy it, so it imports nothing of spio."""
