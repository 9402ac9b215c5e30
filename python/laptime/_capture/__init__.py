"""The hook, which times and traces the steps of a program that was not written for laptime.

`laptime run` copies this package into the record, under another name, and puts `sitecustomize.py`
on PYTHONPATH. So it runs on Python 3.9 and later, imports its own modules by relative names, and
needs only the standard library. StepProfiler uses `signals` and the `*framework` modules too.

    startup            waits for the program's own import of PyTorch or JAX
    torch_*, jax_*     watch the calls that may be steps, and report them to the recorder
    recorder           keeps the process's state, and asks `sources` which of those calls lead
    loop               follows the leading calls: `timer` logs, `planner` and `ranks` say when to
                       trace, and `window` traces under a `watchdog`, while `signals` wait
    outbox             holds the results, which measure/run/hook.cpp collects
"""
