"""The hybrid liquid and LSTM model with event-triggered resets."""
