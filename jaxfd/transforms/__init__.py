"""What happens to a window before a network sees it: noise, scaling, spectra and images."""
