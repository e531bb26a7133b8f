whatis("ParaView, which reads OpenFOAM cases")
prepend_path("PATH", "/opt/paraview/bin")
