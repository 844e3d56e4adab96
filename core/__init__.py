"""What every other package needs: errors, settings, files, caches, progress, words and trees. No PyTorch."""
