"""result.txt: samples and their set-up, as the harness writes them or a person saves them."""
