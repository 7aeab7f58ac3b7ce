"""The parts that several models are built from. They know no task."""
