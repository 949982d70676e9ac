from segmentd.api.cli import main

main(prog_name="segmentd")
