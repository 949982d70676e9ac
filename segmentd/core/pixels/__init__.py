"""What is measured at each pixel: colour spaces, gradients and texture."""
