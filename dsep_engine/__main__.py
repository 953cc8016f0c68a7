"""`python -m dsep_engine` is `dsep`."""

from dsep_engine.cli import main

if __name__ == "__main__":
    main(prog_name="dsep")
