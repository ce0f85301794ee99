from junoopt.juno.layout_settings import parse_layout  # noqa  BRIDGE
