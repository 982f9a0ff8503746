"""Reading a sheet into each contract's data. Nothing here knows of jobs or stores."""
