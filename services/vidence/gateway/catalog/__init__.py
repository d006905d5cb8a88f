"""The catalog: the truth about which videos exist, and the log of every change to them."""
