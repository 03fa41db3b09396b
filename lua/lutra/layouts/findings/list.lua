-- The files of findings in this folder, in the order in which they speak. To add one, or leave one out:
--   lutra new override layouts/findings/list
return {
  "change",
  "soundness",
  "startups",
  "frames",
  "interrupts",
  "bound",
  "mpi-waits",
  "stall",
  "devices",
  "memory",
  "steps",
  "gpu-frames",
  "slices",
  "functions",
  "threads",
  "tasks",
  "cpus",
  "counters",
  "ranks",
}
