module lugha

go 1.21
