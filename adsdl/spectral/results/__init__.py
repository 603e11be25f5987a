"""What a fit returns, and its comparison with the data."""
