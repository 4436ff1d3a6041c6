"""What every other package uses: settings, deadlines, threads and safe printing."""
