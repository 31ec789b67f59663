"""The command iqflow-predict."""
