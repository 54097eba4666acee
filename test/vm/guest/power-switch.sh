#!/bin/sh
# ipmi_sim calls this to read or switch the power. Off halts QEMU's processor, and on starts it from a reset.
case $* in
  'get power')
    if [ "$(tail -n 1 "$SWITCHES")" = off ]; then echo power:0; else echo power:1; fi
    ;;
  'set power 0')
    echo off >>"$SWITCHES"
    echo stop >"$MONITOR"
    ;;
  'set power 1')
    echo on >>"$SWITCHES"
    printf 'system_reset\ncont\n' >"$MONITOR"
    ;;
  *) exit 1 ;;
esac
