#!/bin/sh
# Prints what the names of the probes' classes begin with in the JVM. A class can be defined only once, so each
# version of the probes and of the agent that serves them has names of its own.
set -eu
export LC_ALL=C
cd "$(dirname "$0")"
echo "Jtop$(cat java/*.java ../../../jvmattach/agent/*.[ch] | sha256sum | cut -c 1-8)"
