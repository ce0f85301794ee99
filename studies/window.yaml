name: window
