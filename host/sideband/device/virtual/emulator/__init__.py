"""What runs in the emulator's own process. Nothing else may import it: it loads Unicorn."""
