module github.com/waltide/waltide

go 1.26.8
