from kilohertz.cli.main import run

run()
