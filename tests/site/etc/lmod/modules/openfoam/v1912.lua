whatis("OpenFOAM v1912, with Open MPI")
setenv("WM_PROJECT_DIR", "/usr/share/openfoam")
-- The nodes share this machine's few cores, so a rank that waits must not spin.
setenv("OMPI_MCA_mpi_yield_when_idle", "1")
setenv("OMPI_MCA_hwloc_base_binding_policy", "none")
