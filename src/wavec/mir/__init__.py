"""Machine IR: functions of machine instructions, and their text form."""
