import gc
import sys


def main() -> None:
    # Start-up makes many objects and almost no garbage; so does reading a large graph.
    gc.set_threshold(500_000, 50, 5)
    from threadle.cli.dispatch import dispatch

    code = dispatch(sys.argv[1:])
    gc.freeze()  # Spares the exit a last walk over every object.
    sys.exit(code)


if __name__ == "__main__":
    main()
