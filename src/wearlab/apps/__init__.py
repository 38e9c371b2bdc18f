"""The pages that wearlab serves on localhost."""
