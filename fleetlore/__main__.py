from fleetlore.cli import main

main(prog_name="fleetlore")
