"""Targets as trees and as logical forms."""
