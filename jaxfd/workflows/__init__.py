"""What a user asks for: a study, a report, a fit, a prediction."""
