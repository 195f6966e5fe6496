"""Trees made from many trees."""
