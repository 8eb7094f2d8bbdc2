"""Forms generated from a kind's settings: which controls to show, and what using one changes."""
