package dashboard

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
)

//go:embed web
var web embed.FS

// serveAsset serves the pages' files. They have no dates, so browsers revalidate them by digest.
func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := path.Join("web", r.URL.Path)
	if r.URL.Path == "/" {
		name = "web/index.html"
	}
	content, err := fs.ReadFile(web, name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "private, no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`W/"%.12x"`, sha256.Sum256(content)))
	http.ServeFileFS(w, r, web, name)
}
