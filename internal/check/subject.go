package check

import (
	"sync"

	"github.com/lazysync/lazysync/internal/artifact"
	"github.com/lazysync/lazysync/internal/host"
)

// A Subject is an artifact with a label.
type Subject struct {
	Label string
	*artifact.Artifact
	links sync.Map // by artifact.Build
	// declinedPolicies has the policies for which ls_init has returned "not implemented".
	declinedPolicies sync.Map
}

// NewSubject labels an artifact.
func NewSubject(label string, a *artifact.Artifact) *Subject {
	return &Subject{Label: label, Artifact: a}
}

func (s *Subject) getLink(build artifact.Build) *host.Link {
	link, isCached := s.links.Load(build)
	if !isCached {
		link, _ = s.links.LoadOrStore(build, s.Link(build))
	}
	return link.(*host.Link)
}
