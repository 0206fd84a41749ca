"""From predictions and a table to a scorecard. `request` is the way in."""
