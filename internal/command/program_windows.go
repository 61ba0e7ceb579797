package command

import "os"

func readFileVersion(path string) (fileVersion, error) {
	info, err := os.Stat(path)
	if err != nil {
		return fileVersion{}, err
	}
	return fileVersion{size: info.Size(), changeTime: info.ModTime().UnixNano()}, nil
}
