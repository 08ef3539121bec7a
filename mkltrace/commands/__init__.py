"""Each use case once. The command line, the API and the pytest plugin all call these, and add only their own syntax."""
