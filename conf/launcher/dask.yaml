# A Dask cluster: the one at launcher.address, or else one started on this machine.
name: dask
