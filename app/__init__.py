"""studylock"""
