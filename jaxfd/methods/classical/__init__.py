"""Methods that project hand-made features and classify them with an SVM."""
