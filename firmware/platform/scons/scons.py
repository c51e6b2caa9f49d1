"""Stands in for PlatformIO's own copy of SCons, which only its registry has."""

import SCons.Script

SCons.Script.main()
