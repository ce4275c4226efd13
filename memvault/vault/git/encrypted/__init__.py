"""A remote that holds only ciphertext: a log of git bundles, each encrypted with age."""
